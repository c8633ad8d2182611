"""The words that noun phrases are made of. Categories bring their own names."""

from __future__ import annotations

from par3d_training.scenepart.category import each
from par3d_training.scenepart.wording import Phrases

CUPS = Phrases(
    "cup|cup|cup|cup|coffee cup|teacup|tea cup|plastic cup|paper cup|tumbler|beaker|cup of tea",
)
PLURALS = {
    "knife": "knives",
    "shelf": "shelves",
    "mouse": "mice",
    "chest of drawers": "chests of drawers",
}
NUMBERS = each("zero|one|two|three|four|five|six|seven|eight|nine|ten|many")

# A part also answers to these, unless its host has a part of that very name.
PART_SYNONYMS = {
    "handle": each("grip|handgrip"),
    "body": each("main body"),
    "rim": each("edge|lip|brim"),
    "cap": each("lid|top|screw cap"),
    "lid": each("top|cover|cap"),
    "blade": each("cutting edge|sharp end"),
    "head": each("business end"),
    "battery": each("battery pack|base"),
    "chuck": each("nose|tip"),
    "back": each("backrest|back rest|seatback"),
    "seat": each("seat cushion|seat pan"),
    "armrest": each("arm|arm rest"),
    "leg": each("foot"),
    "wheel": each("castor|caster"),
    "top": each("top surface|surface|worktop"),
    "base": each("stand|undercarriage"),
    "tap": each("faucet|mixer tap"),
    "basin": each("bowl|tub"),
    "burner": each("hob|hotplate|ring"),
    "dial": each("knob|control knob"),
    "jaws": each("jaw|nose"),
    "shaft": each("shank"),
    "shade": each("lampshade"),
    "pole": each("stem"),
    "screen": each("display"),
    "touchpad": each("trackpad"),
    "keyboard": each("keys"),
    "spout": each("pouring spout|nozzle"),
    "window": each("glass"),
    "headrest": each("head rest"),
    "pedal": each("foot pedal"),
    "pillow": each("cushion"),
    "frame": each("framework"),
}
UNKNOWN_PARTS = each(
    """label|logo|button|switch|cable|cord|strap|hinge|corner|flap|pump|tab|sticker|sheath|inside
    |hook|cork|wing|tail|engine|lens|antenna|zip|pocket|lock|screw|plug"""
)
ALONE = each(
    "handle|handle|drawer|drawer|drawer|cap|blade|lid|spout|tap|burner|pillow|shelf|armrest"
)
"""Parts that people name without their host."""

COLOUR_NAMES = {"grey": Phrases("grey|gray|silver"), "purple": Phrases("purple|violet")}
UNKNOWN_COLOURS = Phrases("gold|golden|transparent|striped|spotted|rainbow|turquoise|beige")
COLOURED = Phrases(
    """{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}|{1} {0}
    |{1} {0}|dark {1} {0}|light {1} {0}|{1} coloured {0}|{0} that is {1}|bright {1} {0}
    |{0} in {1}""",
    "{0} which is coloured {1}|{1}-colored {0}|{0} painted {1}",
)
NOT_COLOURED = Phrases(
    "{0} that is not {1}|{0} that isn't {1}|{0} which is not {1}",
)
# A speaker would not tell two things apart by these.
SIMILAR_COLOURS = {
    frozenset(pair.split())
    for pair in each(
        """white grey|grey black|red pink|red orange|red brown|orange brown|orange yellow
        |purple pink|purple blue|brown black"""
    )
}

ORDERS = {
    "left": Phrases(
        """left {}|leftmost {}|{} on the left|{} to the left|left-hand {}|{} on your left
    |{} on the far left|{} at the left|{} on the left side""",
        "{} furthest to the left|{} over on the left",
    ),
    "right": Phrases(
        """right {}|rightmost {}|{} on the right|{} to the right|right-hand {}|{} on your right
    |{} on the far right|{} at the right|{} on the right side""",
        "{} furthest to the right|{} over on the right",
    ),
    "near": Phrases(
        """nearest {}|closest {}|{} in front|front {}|{} closest to you|nearer {}|{} nearest to me
    |closer {}|{} at the front""",
        "{} nearest the camera|{} that is closest",
    ),
    "far": Phrases(
        """farthest {}|furthest {}|{} at the back|far {}|{} in the back|rear {}|{} farthest from you
    |most distant {}""",
        "{} farthest away|{} that is furthest",
    ),
    "top": Phrases(
        "top {}|top {}|upper {}|highest {}|topmost {}|{} at the top|higher {}",
        "uppermost {}|{} that is highest",
    ),
    "bottom": Phrases(
        "bottom {}|bottom {}|lower {}|lowest {}|{} at the bottom|bottommost {}",
        "{} that is lowest|{} down at the bottom",
    ),
    "big": Phrases(
        "big {}|biggest {}|large {}|largest {}|bigger {}|larger {}",
        "{} that is largest|very biggest {}",
    ),
    "small": Phrases(
        "small {}|smallest {}|little {}|smaller {}|tiny {}", "{} that is smallest|tiniest {}"
    ),
    "tall": Phrases("tall {}|tallest {}|taller {}", "{} that is tallest"),
    "short": Phrases("short {}|shortest {}|shorter {}", "{} that is shortest"),
    "middle across": Phrases(
        "middle {}|{} in the middle|centre {}|center {}|{} in the centre", "central {}"
    ),
    "middle up": Phrases("middle {}|{} in the middle|centre {}|center {}", "central {}"),
}
RELATIONS = {
    "on": Phrases("on|on|on top of|standing on|lying on|from|that is on", "resting on|placed upon"),
    "under": Phrases("under|beneath|underneath|below", "that is lying under"),
    "next to": Phrases(
        "next to|beside|near|by|close to|that is next to", "alongside|standing beside"
    ),
    "left of": Phrases(
        "to the left of|left of|on the left of|on the left side of", "that sits left of"
    ),
    "right of": Phrases(
        "to the right of|right of|on the right of|on the right side of", "that sits right of"
    ),
    "in front of": Phrases("in front of|that is in front of|before", "standing in front of"),
    "behind": Phrases("behind|that is behind|at the back of", "standing behind"),
    "closest to": Phrases("closest to|nearest to|nearest|that is closest to", "lying nearest to"),
    "farthest from": Phrases("farthest from|furthest from|far from", "most distant from"),
}
# Qualifiers that the model cannot check: they leave several things of a kind ambiguous.
VAGUE = Phrases(
    """empty {}|dirty {}|clean {}|old {}|new {}|other {}|second {}|{} in the middle of the table
    |{} over there|metal {}|{} on the counter|{} on the floor|wooden {}|{} in front of you
    |heavy {}|plastic {}|{} in the room|{} in the corner|{} by the wall
    |{} in the centre of the room""",
    "{} in this scene|{} you can see",
)

# What a part is for: the words, the categories that they suit, and the part.
FUNCTIONS = (
    (
        Phrases(
            """where would i sit on {}?|where do i sit on {}?|which part of {} do you sit on?
    |where can i sit down on {}?""",
            "what part of {} is for sitting?",
        ),
        each("chair|office chair|armchair|sofa|stool"),
        "seat",
    ),
    (
        Phrases(
            """where do i lean on {}?|which part of {} supports my back?
    |where would i rest my back on {}?""",
            "what part of {} is for leaning against?",
        ),
        each("chair|office chair|armchair|sofa"),
        "back",
    ),
    (
        Phrases(
            "where do i rest my arms on {}?|where do my elbows go on {}?",
            "what part of {} supports my arms?",
        ),
        each("chair|office chair|armchair|sofa"),
        "armrest",
    ),
    (
        Phrases(
            """where can i put the pot to cook?|where do i put a pan on {}?
    |which part of {} heats a pot?|where can i heat a pan?""",
            "where should the pot go for cooking?",
        ),
        each("stove"),
        "burner",
    ),
    (
        Phrases(
            """where does the water come out of {}?|where can i get water?
    |where do i fill a glass at {}?""",
            "what part of {} gives water?",
        ),
        each("sink"),
        "tap",
    ),
    (Phrases("where can i wash the dishes?|where do the dishes go in {}?"), each("sink"), "basin"),
    (
        Phrases(
            """where does {} pour from?|where does the tea come out of {}?
    |which part of {} do i pour from?""",
            "what part of {} is for pouring?",
        ),
        each("teapot|kettle|jug"),
        "spout",
    ),
    (
        Phrases(
            "which part of {} cuts?|where is {} sharp?|which end of {} is dangerous?",
            "what part of {} is for cutting?",
        ),
        each("knife|scissors"),
        "blade",
    ),
    (
        Phrases("which part of {} hits the nail?|which end of {} do i strike with?"),
        each("hammer"),
        "head",
    ),
    (
        Phrases(
            "where do i type on {}?|which part of {} do i type on?",
            "what part of {} is for typing?",
        ),
        each("laptop"),
        "keyboard",
    ),
    (Phrases("where do i lay my head on {}?|where does my head go in {}?"), each("bed"), "pillow"),
    (
        Phrases(
            "where can i put things on {}?|where would i set a plate on {}?",
            "what part of {} do things stand on?",
        ),
        each("table|desk|cabinet|chest of drawers"),
        "top",
    ),
    (
        Phrases(
            "where is the tabletop?|find the tabletop|segment the tabletop|show me the tabletop"
        ),
        each("table"),
        "top",
    ),
    (
        Phrases("""find the countertop|where is the worktop?|show me the kitchen counter
    |segment the counter top"""),
        each("cabinet"),
        "top",
    ),
    (Phrases("where do i put my lips on {}?|where do i drink from {}?"), each("mug"), "rim"),
    (
        Phrases(
            "where do i pull to open {}?|how do i open {}?|what do i pull on {}?",
            "what part of {} is for opening it?",
        ),
        each("fridge|microwave|stove|door|cabinet|chest of drawers"),
        "handle",
    ),
    (Phrases("what do i unscrew on {}?|how do i open {}?"), each("bottle|carton"), "cap"),
)

UNKNOWN_THINGS = Phrases(
    """potato|carrot|onion|egg|bread|cake|cookie|sandwich|cheese|ladle|whisk|tongs|tray
    |flower pot|basket|bag|backpack|wallet|key|phone|tablet|remote|camera|headphones|charger
    |cable|magazine|paper|eraser|ruler|tape|glue|saw|axe|chisel|clamp|file|nail|screw|bolt
    |sponge|towel|napkin|soap|toothbrush|comb|razor|mirror|candle|torch|flashlight|clock
    |watch|ring|glasses|hat|shoe|sock|shirt|glove|umbrella|ball|toy|doll|teddy bear|brick
    |dice|guitar|trumpet|flute|drum|toaster|blender|plant|cat|dog|baby|person|hand|finger
    |robot|car|bicycle|helmet|syringe|sword|gun|scalpel|hair dryer|iron|broom|mop|shovel|rope
    |blanket|coin|card|lighter|grater|peeler|funnel|bottle opener|can opener|tin opener
    |box cutter|drill bit|knife block|knife sharpener|mug tree|cup holder|cupcake|pancake
    |pan scraper|bottle brush|mug warmer|bowling ball|coaster|hammer holster|drill charger
    |drill case|watering can|dustpan|bottle rack|boxing glove|knife rack|mug rack|glue gun
    |heat gun|coffee machine|coffee beans|water filter|tea bag|piano|harp|saxophone|trombone
    |cello|banjo|harmonica|xylophone|ukulele|clarinet|telescope|microscope|thermometer
    |calculator|printer|scanner|projector|router|speaker|radio|fan|heater|radiator|curtain
    |carpet|rug|picture|poster|toilet|bathtub|shower|washing machine|dishwasher
    |vacuum cleaner|ladder|suitcase|skateboard|scooter|wheelchair|crutch|tripod|binoculars
    |compass|whistle|pineapple|cucumber|broccoli|watermelon|croissant|pizza|chocolate|gripper
    |robot arm|robot hand|arm|your hand|table tennis bat|table cloth|chair cushion|door stop
    |door mat|desk fan|bed sheet|lamp oil|oven glove|fridge magnet|tea towel|pot plant
    |book end|pen holder|spoon rest|mouse pad|laptop bag|sofa cover|bin bag|tape measure
    |paint roller|toilet roll|light switch|egg cup|lunch bag|dumbbell|padlock|magnet|bell""",
)
