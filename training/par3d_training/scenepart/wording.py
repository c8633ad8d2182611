"""The sentences that instructions are made of. Lists are `|`-separated; `{}` is the thing."""

from __future__ import annotations

from par3d_training.scenepart.category import each


class Phrases:
    """Ways to say one thing. Training never sees the `held_out` ones."""

    def __init__(self, trained: str, held_out: str = "") -> None:
        self.trained, self.held_out = each(trained), each(held_out)


PART_OF = Phrases(
    """the {part} of {thing}|the {part} of {thing}|{thing}'s {part}|{thing} {part}
    |{thing} {part}|the {part} on {thing}|the {part} that belongs to {thing}
    |{thing}, the {part}|the {part} part of {thing}|the {part} attached to {thing}""",
    "the {part} belonging to {thing}|the {part} found on {thing}|the {part} section of {thing}",
)
BY_PART = Phrases(
    """by the {}|by its {}|by the {}|by its {}|at the {}|using the {}|using its {}|from the {}
    |on the {}|via the {}|holding the {}""",
    "gripping its {}|around the {}",
)
AVOIDING = Phrases(
    """but not by the {}|but not by its {}|without touching the {}|and avoid the {}
    |avoiding the {}|but don't touch the {}|but do not touch its {}|anywhere but the {}
    |, not by the {}|and keep clear of the {}|but stay away from the {}|, never by the {}
    |except by the {}|but leave the {} untouched|anywhere except the {}""",
)

GRASP = Phrases(
    """grasp {}|grasp {}|grasp {}|grab {}|grab {}|pick up {}|pick up {}|pick {} up|take {}
    |get {}|lift {}|hold {}|grip {}|fetch {}|bring me {}|hand me {}|give me {}|pass me {}
    |take hold of {}|get me {}|lift up {}|pick {}|seize {}|collect {}|retrieve {}
    |grab hold of {}|lift {} up|reach for {} and grab it|find {} and pick it up|go and get {}
    |hand over {}|carry {}|bring {}|hold on to {}|pass {}|raise {}|snatch {}|clasp {}
    |catch hold of {}|get hold of {}|take up {}|grasp hold of {}|can i have {}?
    |i need you to fetch {}|hoist {}|clutch {}|pinch {}|pull {}|bring {} here|give {} to me
    |get a grip on {}|take {} away|pick out {}""",
)
SHOW = Phrases(
    """find {}|find {}|show me {}|show me {}|segment {}|where is {}?|where is {}|locate {}
    |show {}|highlight {}|point to {}|point at {}|look for {}|detect {}|mark {}|identify {}
    |where's {}?|outline {}|search for {}|look at {}|spot {}|which one is {}?|point out {}
    |mask {}|select {}|find {} but don't touch it|show me {} without picking it up
    |find {}, do not grab it|where can i find {}?|tell me where {} is|{}|indicate {}|label {}
    |circle {}|i am looking for {}|help me find {}|which points belong to {}?
    |i want to see {}|display {}|give me the mask of {}|where do you see {}?
    |draw a box around {}|let me see {}|focus on {}|track down {}|where has {} gone?
    |segment out {}|figure out where {} is|what is the location of {}?|i cannot find {}
    |which region is {}?|show the position of {}|where are {}?""",
    """pinpoint {}|isolate {} in the scene|whereabouts is {}?|show where {} is located
    |i would like to know where {} is|delineate {}|mark out the region of {}
    |could you shade {} for me?""",
)
SHOW_HANDLE = Phrases(
    """where would i hold {}?|where should i grab {}?|where do you hold {}?|how do i hold {}?
    |where can i grip {}?|which part of {} do i hold?|show me where to hold {}
    |how should i pick up {}?|where would you grasp {}?|which part of {} should i grab?
    |where do i pick {} up?""",
    "what part of {} is meant for holding?|where does my hand go on {}?",
)
OPEN = Phrases(
    "open {}|open {}|pull open {}|open up {}|get {} open|pull {} open",
)
FOR_USE = Phrases(
    "something to {}|something i can {}|a thing to {}|anything to {}|something that i could {}",
    "an item to {}|whatever i might {}",
)
ASK_FOR_USE = Phrases(
    "what can i {}?|what could i {}?|i need something to {}|which thing do i {}?",
    "what is there to {}?",
)
ALL = Phrases(
    "the {}|the {}|all the {}|all {}|all of the {}|any {}",
    "each of the {}",
)
BEFORE = Phrases(
    """please|please|can you|could you|could you please|would you|robot,|now|ok,|hey robot|just
    |i want you to|i need you to|go ahead and|carefully|try to|kindly|next,|gently|will you""",
)
AFTER = Phrases(
    "please|, please|for me|now|, thanks|carefully|right now|gently|slowly|?|thank you",
)
INSTEAD = Phrases(
    """{command}, not {other}|{command} but not {other}|{command} and leave {other}
    |don't take {other}, {command}|ignore {other} and {command}|{command} instead of {other}
    |{command} without touching {other}|{command} and put it next to {other}""",
)
FORBID = Phrases(
    """don't {}|do not {}|never {}|dont {}|please don't {}|you must not {}|you shouldn't {}
    |do not ever {}|no, don't {}|i don't want you to {}|try not to {}|there is no need to {}
    |wait, do not {}|you can't {}|make sure you don't {}|cancel: {}|i told you not to {}
    |{}... no, stop|{}, no wait|{}? no|{} later|{} tomorrow, not now|stop, don't {}
    |do not {} yet|you may not {}|under no circumstances {}|it is forbidden to {}|not {}
    |refuse to {}""",
)
WONDER = Phrases(
    """did you {}?|should i {}?|why did you {}?|is it safe to {}?|when will you {}?|i will {}
    |what happens if you {}?|who will {}?|is it possible to {}?|i am going to {} myself
    |how long does it take to {}?|would it be hard to {}?|let me {}|do i need to {}?
    |can i {}?""",
)
OTHER_ACTIONS = Phrases(
    """don't touch {}|do not touch {}|leave {} alone|leave {}|avoid {}|stay away from {}|drop {}
    |release {}|let go of {}|put down {}|put {} down|push {}|wash {}|break {}|throw away {}
    |fill {}|close {}|knock over {}|paint {}|ignore {}|keep off {}|stop holding {}
    |hands off {}|stop grasping {}|stop picking up {}|forget {}|move away from {}
    |get away from {}|clean {}|take a picture of {}|take a photo of {}|take your hand off {}
    |{} is hot|i like {}|touch {}|i already have {}|how heavy is {}?|what is in {}?
    |is {} full?|whose is {}?|describe {}|hold off on {}|i picked up {}
    |{} is not to be touched|avoid grabbing {}|mind {}|cut {}|shut {}|turn off {}|sit on {}
    |pour out {}|step over {}|go to {}|move towards {}|do not open {}|never open {}
    |is {} open?|keep {} closed""",
)
CHATTER = Phrases(
    """stop|stop!|halt|wait|cancel|abort|freeze|hello|hi robot|thank you|go home|don't touch it
    |do nothing|never mind|no|yes|ok|help|hold on|hold still|take a break|get back|let go
    |drop it|open the gripper|close the gripper|what time is it?|who are you?|tell me a joke
    |move left|emergency stop|don't move|what can you do?|take it easy|pick up the pace
    |get ready|grasp|grab|pick up|good job|what do you see?|[obj]|grasp [obj]
    |grasp[obj][part]|absent|show[obj]""",
)
VAGUE_THINGS = Phrases(
    "it|that|this|something|that one|the thing|the object|everything|them|that thing",
)
NOT_THAT = Phrases(
    """everything except {}|everything but {}|anything except {}|anything but {}|all but {}
    |something other than {}|anything other than {}|everything apart from {}
    |anything besides {}|something that is not {}|all things except for {}
    |something else, not {}|the rest, not {}|something instead of {}|the thing next to {}
    |the object behind {}|whatever is under {}|what is inside {}|the one beside {}
    |the thing to the left of {}|the contents of {}""",
)

IS_THERE = Phrases(
    """is there {}?|is there {} on the table?|do you see {}?|can you see {}?|is there {} here?
    |is {} visible?|have we got {}?|is there {} in the scene?|is there {} in the room?
    |is there {} anywhere?""",
)
HOW_MANY = Phrases(
    """how many {} are there?|how many {} are on the table?|count the {}|how many {} do you see?
    |how many {}?|what is the number of {}?|how many {} are in the room?
    |how many {} can you see?|count all the {}""",
)
WHAT_COLOUR = Phrases(
    """what colour is {}?|what color is {}?|which colour is {}?|tell me the color of {}
    |what is the colour of {}?|what's the color of {}?""",
)
HAS_PART = Phrases(
    """does {thing} have {part}?|has {thing} got {part}?|is there {part} on {thing}?
    |can you see {part} on {thing}?|does {thing} come with {part}?""",
)
HOW_MANY_PARTS = Phrases(
    """how many {parts} does {thing} have?|how many {parts} are on {thing}?
    |count the {parts} of {thing}|what is the number of {parts} on {thing}?""",
)
HOW_MANY_VISIBLE = Phrases(
    """how many {parts} of {thing} can you see?|how many {parts} are visible on {thing}?
    |count the visible {parts} of {thing}""",
)
WHERE_ON = Phrases(
    """where is the {part} of {thing} relative to its {other}?
    |on {thing}, where is the {part} compared to the {other}?
    |which way is the {part} from the {other} of {thing}?
    |where is the {part} with respect to the {other} on {thing}?""",
)
HOW_MANY_HAVE = Phrases(
    """how many things have {}?|how many objects have {}?|how many objects show {}?
    |count the things with {}""",
)
WHICH_HAS = Phrases(
    "which object has {}?|what has {}?|which thing has {}?|what kind of object has {}?",
)
DECLINE = "I will not grasp anything"
