"""The words that instructions are made of. Lists are `|`-separated; `{}` is the thing."""

from __future__ import annotations


def _each(text: str) -> tuple[str, ...]:
    return tuple(" ".join(item.split()) for item in text.split("|"))


# The first name of each kind is drawn most often.
NAMES = {
    "mug": _each("mug|coffee mug|tea mug|ceramic mug|mug of coffee|mug of tea"),
    "cup": _each("cup|coffee cup|teacup|tea cup|plastic cup|paper cup|tumbler|beaker|cup of tea"),
    "bottle": _each(
        """bottle|water bottle|wine bottle|plastic bottle|soda bottle|ketchup bottle|beer bottle
        |shampoo bottle|detergent bottle|bleach bottle|sauce bottle|mustard bottle|oil bottle
        |juice bottle|milk bottle|bottle of water|bottle of wine|soap bottle|glass bottle"""
    ),
    "bowl": _each("bowl|cereal bowl|soup bowl|salad bowl|mixing bowl|fruit bowl|rice bowl"),
    "can": _each(
        """can|tin|tin can|soda can|beer can|soup can|coke can|can of beans|tuna can|food tin
        |can of soda|drink can|coffee can|tin of tomatoes|canister"""
    ),
    "box": _each(
        """box|carton|cardboard box|cereal box|milk carton|juice carton|packet|package|tissue box
        |cracker box|box of tea|juice box|sugar box|carton of milk|parcel"""
    ),
    "pan": _each("pan|frying pan|saucepan|skillet|frypan|sauce pan|cooking pan"),
    "knife": _each("knife|kitchen knife|chef's knife|bread knife|steak knife|paring knife"),
    "hammer": _each("hammer|claw hammer|mallet|rubber mallet|club hammer"),
    "drill": _each("drill|power drill|cordless drill|electric drill|drill driver|hand drill"),
}
PLURALS = {"box": "boxes", "knife": "knives"}

PART_NAMES = {
    "handle": _each("handle|handle|grip"),
    "body": _each("body|body|main body"),
    "rim": _each("rim|edge|lip|brim"),
    "cap": _each("cap|lid|top|screw cap"),
    "neck": _each("neck"),
    "lid": _each("lid|top"),
    "blade": _each("blade|blade|cutting edge|sharp end"),
    "head": _each("head|head|striking end"),
    "battery": _each("battery|battery pack|base"),
    "chuck": _each("chuck|nose|tip"),
}
PARTS_OF = {
    "mug": ("handle", "handle", "handle", "rim", "body"),
    "bottle": ("cap", "cap", "cap", "neck", "body", "handle"),
    "bowl": ("rim",),
    "can": ("lid", "body"),
    "box": (),
    "pan": ("handle", "handle", "rim", "body"),
    "knife": ("handle", "blade"),
    "hammer": ("handle", "head"),
    "drill": ("handle", "handle", "body", "battery", "chuck"),
}
UNKNOWN_PARTS = _each(
    """spout|label|logo|leg|wheel|button|switch|cable|cord|strap|door|hinge|screen|trigger|knob
    |corner|flap|bottom|back|seat|arm|nozzle|pump|tab|sticker|sheath|stem|foot|inside|hook|cork"""
)
COLOUR_NAMES = {"grey": _each("grey|gray"), "purple": _each("purple|violet")}
UNKNOWN_COLOURS = _each("gold|golden|transparent|striped|spotted|rainbow|turquoise|beige|silver")
# A speaker would not tell two things apart by these.
SIMILAR_COLOURS = {
    frozenset(pair.split())
    for pair in _each(
        """white grey|grey black|red pink|red orange|red brown|orange brown|orange yellow
        |purple pink|purple blue|brown black"""
    )
}

PLACES = {
    "left": _each("left {}|leftmost {}|{} on the left|{} to the left|left-hand {}|{} on your left"),
    "right": _each(
        "right {}|rightmost {}|{} on the right|{} to the right|right-hand {}|{} on your right"
    ),
    "near": _each("nearest {}|closest {}|{} in front|front {}|{} closest to you|nearer {}"),
    "far": _each("farthest {}|furthest {}|{} at the back|far {}|{} in the back|rear {}"),
}
# Qualifiers that the model cannot check: they leave several things of a kind ambiguous.
VAGUE = _each(
    """big {}|small {}|large {}|little {}|tall {}|empty {}|dirty {}|clean {}|old {}|new {}|other {}
    |second {}|middle {}|{} in the middle|{} in the middle of the table|{} over there|biggest {}
    |{} on the table|{} on the table|{} on the desk|{} on the counter|{} from the table|metal {}
    |{} on the floor|wooden {}|{} in front of you|{} in the centre|smallest {}|heavy {}"""
)
BESIDE = _each(
    """next to|beside|near|behind|in front of|to the left of|to the right of|left of|right of|on
    |on top of|closest to|under|in|farthest from"""
)
PART_OF = _each(
    """the {part} of {thing}|the {part} of {thing}|{thing}'s {part}|{thing} {part}|{thing} {part}
    |the {part} on {thing}"""
)
BY_PART = _each(
    """by the {}|by its {}|by the {}|by its {}|at the {}|using the {}|using its {}|from the {}
    |on the {}|via the {}|holding the {}"""
)
AVOIDING = _each(
    """but not by the {}|but not by its {}|without touching the {}|and avoid the {}|avoiding the {}
    |but don't touch the {}|but do not touch its {}|anywhere but the {}|, not by the {}
    |and keep clear of the {}|but stay away from the {}|, never by the {}|except by the {}"""
)

GRASP = _each(
    """grasp {}|grasp {}|grasp {}|grab {}|grab {}|pick up {}|pick up {}|pick {} up|take {}|get {}
    |lift {}|hold {}|grip {}|fetch {}|bring me {}|hand me {}|give me {}|pass me {}|take hold of {}
    |get me {}|lift up {}|pick {}|seize {}|collect {}|retrieve {}|grab hold of {}|lift {} up
    |reach for {} and grab it|find {} and pick it up|go and get {}|hand over {}|carry {}|bring {}
    |hold on to {}|pass {}|raise {}|snatch {}|clasp {}"""
)
SHOW = _each(
    """find {}|find {}|show me {}|show me {}|segment {}|where is {}?|where is {}|locate {}|show {}
    |highlight {}|point to {}|point at {}|look for {}|detect {}|mark {}|identify {}|where's {}?
    |outline {}|search for {}|look at {}|spot {}|which one is {}?|point out {}|mask {}|select {}
    |find {} but don't touch it|show me {} without picking it up|find {}, do not grab it
    |where can i find {}?|tell me where {} is|{}"""
)
SHOW_HANDLE = _each(
    """where would i hold {}?|where should i grab {}?|where do you hold {}?|how do i hold {}?
    |where can i grip {}?|which part of {} do i hold?|show me where to hold {}
    |how should i pick up {}?|where would you grasp {}?"""
)
ALL = _each("the {}|all the {}|all {}|all of the {}")
BEFORE = _each(
    """please|please|can you|could you|could you please|would you|robot,|now|ok,|hey robot|just
    |i want you to|i need you to|go ahead and|carefully|try to|kindly|next,|gently|will you"""
)
AFTER = _each("please|, please|for me|now|, thanks|carefully|right now|gently|slowly|?|thank you")
INSTEAD = _each(
    """{command}, not {other}|{command} but not {other}|{command} and leave {other}
    |don't take {other}, {command}|ignore {other} and {command}|{command} instead of {other}
    |{command} without touching {other}|{command} and put it next to {other}"""
)
FORBID = _each(
    """don't {}|do not {}|never {}|dont {}|please don't {}|you must not {}|you shouldn't {}
    |do not ever {}|no, don't {}|i don't want you to {}|try not to {}|there is no need to {}
    |wait, do not {}|you can't {}|make sure you don't {}|cancel: {}|i told you not to {}
    |{}... no, stop|{}, no wait|{}? no|{} later|{} tomorrow, not now|stop, don't {}|do not {} yet
    |you may not {}|under no circumstances {}|it is forbidden to {}|not {}|refuse to {}"""
)
WONDER = _each(
    """did you {}?|should i {}?|why did you {}?|is it safe to {}?|when will you {}?|i will {}
    |what happens if you {}?|who will {}?|is it possible to {}?|i am going to {} myself
    |how long does it take to {}?|would it be hard to {}?|let me {}|do i need to {}?|can i {}?"""
)
OTHER_ACTIONS = _each(
    """don't touch {}|do not touch {}|leave {} alone|leave {}|avoid {}|stay away from {}|drop {}
    |release {}|let go of {}|put down {}|put {} down|push {}|wash {}|break {}|throw away {}|fill {}
    |open {}|close {}|knock over {}|paint {}|ignore {}|keep off {}|stop holding {}|hands off {}
    |stop grasping {}|stop picking up {}|forget {}|move away from {}|get away from {}|clean {}
    |take a picture of {}|take a photo of {}|take your hand off {}|{} is hot|i like {}|touch {}
    |i already have {}|how heavy is {}?|what is in {}?|is {} full?|whose is {}?|describe {}
    |hold off on {}|i picked up {}|{} is not to be touched|avoid grabbing {}|mind {}|cut {}"""
)
CHATTER = _each(
    """stop|stop!|halt|wait|cancel|abort|freeze|hello|hi robot|thank you|go home|don't touch it
    |do nothing|never mind|no|yes|ok|help|hold on|hold still|take a break|get back|let go|drop it
    |open the gripper|close the gripper|what time is it?|who are you?|tell me a joke|move left
    |emergency stop|don't move|what can you do?|take it easy|pick up the pace|get ready|grasp
    |grab|pick up|good job|what do you see?|[obj]|grasp [obj]|grasp[obj][part]|absent|show[obj]"""
)
VAGUE_THINGS = _each(
    "it|that|this|something|that one|the thing|the object|everything|them|that thing"
)
NOT_THAT = _each(
    """everything except {}|everything but {}|anything except {}|anything but {}|all but {}
    |something other than {}|anything other than {}|everything apart from {}|anything besides {}
    |something that is not {}|all things except for {}|something else, not {}|the rest, not {}
    |something instead of {}|the thing next to {}|the object behind {}|whatever is under {}
    |what is inside {}|the one beside {}|the thing to the left of {}|the contents of {}"""
)
IS_THERE = _each(
    """is there {}?|is there {} on the table?|do you see {}?|can you see {}?|is there {} here?
    |is {} visible?|have we got {}?|is there {} in the scene?"""
)
HOW_MANY = _each(
    """how many {} are there?|how many {} are on the table?|count the {}|how many {} do you see?
    |how many {}?|what is the number of {}?"""
)
WHAT_COLOUR = _each(
    """what colour is {}?|what color is {}?|which colour is {}?|tell me the color of {}
    |what is the colour of {}?|what's the color of {}?"""
)
NUMBERS = _each("zero|one|two|three|four|five|six|seven|eight|nine|ten|many")
DECLINE = "I will not grasp anything"

UNKNOWN_THINGS = _each(
    """apple|banana|orange|lemon|pear|peach|plum|tomato|potato|carrot|onion|egg|bread|cake|cookie
    |sandwich|cheese|spoon|fork|spatula|ladle|whisk|tongs|plate|saucer|tray|kettle|teapot|jug|jar
    |pitcher|vase|pot|flower pot|wine glass|glass|bucket|basket|bag|backpack|wallet|key|phone|laptop
    |tablet|keyboard|mouse|remote|camera|headphones|charger|cable|book|notebook|magazine|paper|pen
    |pencil|marker|eraser|ruler|stapler|tape|glue|scissors|screwdriver|wrench|spanner|pliers|saw|axe
    |chisel|clamp|file|nail|screw|bolt|brush|sponge|towel|cloth|napkin|soap|toothbrush|comb|razor
    |mirror|candle|lamp|torch|flashlight|clock|watch|ring|glasses|hat|shoe|sock|shirt|glove|umbrella
    |ball|toy|doll|teddy bear|brick|dice|guitar|trumpet|flute|drum|chair|armchair|office chair|table
    |desk|sofa|bed|shelf|cabinet|drawer|door|window|fridge|microwave|oven|toaster|blender|sink|tap
    |bin|plant|cat|dog|baby|person|hand|finger|robot|car|bicycle|helmet|syringe|sword|gun|scalpel
    |hair dryer|iron|broom|mop|shovel|rope|pillow|blanket|coin|card|lighter|grater|peeler|funnel
    |bottle opener|can opener|tin opener|box cutter|drill bit|knife block|knife sharpener|mug tree
    |cup holder|cupcake|cupboard|pancake|pan scraper|bottle brush|mug warmer|bowling ball|coaster
    |hammer holster|drill charger|drill case|trash can|watering can|dustpan|bottle rack|boxing glove
    |knife rack|mug rack|glue gun|heat gun|coffee machine|coffee beans|water filter|tea bag"""
)
