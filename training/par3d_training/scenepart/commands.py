"""Requests to show or take something, and sentences that only look like them."""

from __future__ import annotations

from par3d_model.replies import Intent
from par3d_training.scenepart import wording, words
from par3d_training.scenepart.catalogue import CATEGORIES, FITTINGS, family
from par3d_training.scenepart.facts import Fact
from par3d_training.scenepart.instruction import Instruction, answered, grounded
from par3d_training.scenepart.part_references import (
    PartReference,
    foreign_part,
    labelled,
    on_front,
    part_word,
    parts_of,
    some_part,
    this_part,
)
from par3d_training.scenepart.references import Describer, Reference, UnclearError
from par3d_training.scenepart.speaker import indefinite

_OPENED_BY = {
    "bottle": "cap",
    "carton": "cap",
    "jar": "lid",
    "pot": "lid",
    "kettle": "lid",
    "teapot": "lid",
}
_WITH_FRONTS = tuple(
    name for name, kind in CATEGORIES.items() if kind.large and "handle" in kind.details
)
_WITH_HANDLES = tuple(name for name, kind in CATEGORIES.items() if "handle" in kind.parts)
_WITH_USES = tuple(name for name, kind in CATEGORIES.items() if kind.uses)


def _mention(describer: Describer, part_share: float) -> tuple[Reference, PartReference | None]:
    with_part = describer.chance(part_share)
    if describer.chance(0.11):
        host = describer.unknown()
        return host, foreign_part(describer, host) if with_part else None
    host = describer.known(subject := describer.subject())
    return host, some_part(describer, subject, host) if with_part else None


def _named(describer: Describer, thing: str, part: PartReference | None) -> str:
    return thing if part is None else describer.speaker.part_of(part.phrase, thing)


def _grasp_words(describer: Describer, thing: str, part: PartReference | None) -> str:
    say = describer.speaker.say
    if part is not None and describer.speaker.chance(0.4):
        return f"{say(wording.GRASP, thing).rstrip('?')} {say(wording.BY_PART, part.phrase)}"
    return say(wording.GRASP, _named(describer, thing, part))


def as_held(host: Reference) -> PartReference | None:
    """ "Pick up the knife" means by its handle."""
    held_by = CATEGORIES[host.classes[0]].held_by if len(host.classes) == 1 else None
    return labelled(host, "", (held_by,)) if held_by else None


def grasp(describer: Describer) -> Instruction:
    (host, part), takes_any, speaker = (
        _mention(describer, 0.55),
        describer.chance(0.1),
        describer.speaker,
    )
    thing = speaker.the(host.phrase)
    if takes_any:
        thing = indefinite(host.phrase) if speaker.chance(0.7) else f"any {host.phrase}"
    command = _grasp_words(describer, thing, part)
    if describer.chance(0.06):
        other = describer.noun(describer.subject())
        if set(other.classes) & set(host.classes):
            raise UnclearError
        command = speaker.say(wording.INSTEAD, command=command, other=f"the {other.phrase}")
    intent = Intent.GRASP_ANY if takes_any else Intent.GRASP
    return grounded(
        speaker.politely(command), intent, host, part or as_held(host), single=not takes_any
    )


def grasp_avoiding(describer: Describer) -> Instruction:
    (host, part), speaker = _mention(describer, 1), describer.speaker
    assert part is not None
    command = speaker.say(wording.GRASP, speaker.the(host.phrase))
    command += " " + speaker.say(wording.AVOIDING, part.phrase)
    return grounded(speaker.politely(command), Intent.GRASP, host, part, avoids=True)


def show(describer: Describer) -> Instruction:
    (host, part), speaker = _mention(describer, 0.6), describer.speaker
    if describer.chance(0.07):
        command = speaker.say(wording.SHOW, _named(describer, indefinite(host.phrase), part))
        return grounded(speaker.politely(command), Intent.SHOW, host, part, single=False)
    if describer.chance(0.14):  # an unknown verb may mean anything, so the thing is only shown
        verb = " ".join(
            [
                speaker.unknown_noun(),
                *speaker.rng.choices(("out", "where", "me", "for"), k=speaker.chance(0.3)),
            ]
        )
        return grounded(
            speaker.politely(f"{verb} {_named(describer, speaker.the(host.phrase), part)}"),
            Intent.SHOW,
            host,
            part,
        )
    return showing(describer, host, part)


def showing(describer: Describer, host: Reference, part: PartReference | None) -> Instruction:
    speaker = describer.speaker
    command = speaker.say(wording.SHOW, _named(describer, speaker.the(host.phrase), part))
    return grounded(speaker.politely(command), Intent.SHOW, host, part)


def several(describer: Describer, subject: Fact | None = None) -> Instruction:
    """One gripper cannot take "the mugs", but they can all be shown."""
    grasps, subject = subject is None and describer.chance(0.25), subject or describer.subject()
    host = describer.noun(subject, many=True)
    host = describer.by_colour(host, subject, many=True) if describer.chance(0.25) else host
    things, part = describer.speaker.say(wording.ALL, host.phrase), None
    if (own := parts_of((subject.category,))) and describer.chance(0.35):
        part = part_word(describer, host, describer.rng.choice(own), many=True)
        things = f"the {part.phrase} of {things}"
    if grasps:
        return grounded(
            describer.speaker.say(wording.GRASP, things), Intent.GRASP, host, part or as_held(host)
        )
    return grounded(
        describer.speaker.say(wording.SHOW, things), Intent.SHOW, host, part, single=False
    )


def part_alone(describer: Describer) -> Instruction:
    name, host, speaker = (
        describer.rng.choice(words.ALONE),
        describer.everything(),
        describer.speaker,
    )
    owners = [fact for fact in describer.facts if fact.named((name,))]
    part, many = labelled(host, name, (name,)), False
    if owners and describer.chance(0.8):
        subject = describer.rng.choice(owners)
        pulls = [each for each in subject.named(FITTINGS[:2]) if each.parent_name == "drawer"]
        if pulls and describer.chance(0.6):
            part = on_front(describer, subject, host, describer.rng.choice(pulls))
        elif name != "handle":
            part = this_part(describer, subject, host, describer.rng.choice(subject.named((name,))))
        many = any(word.endswith("s") for word in part.phrase.split())
    elif name == "drawer" and describer.chance(0.5):
        part = labelled(
            host, speaker.rng.choice(("drawer handle", "drawer handles")), FITTINGS[:2], ("drawer",)
        )
        many = part.phrase.endswith("s")
    if describer.chance(0.35):
        return grounded(speaker.say(wording.GRASP, f"the {part.phrase}"), Intent.GRASP, host, part)
    command = speaker.politely(speaker.say(wording.SHOW, f"the {part.phrase}"))
    return grounded(command, Intent.SHOW, host, part, single=not many)


def open_it(describer: Describer) -> Instruction:
    subject, speaker = describer.subject((*_OPENED_BY, *_WITH_FRONTS)), describer.speaker
    host = describer.known(subject)
    thing, part = (
        speaker.the(host.phrase),
        labelled(host, "", (_OPENED_BY.get(subject.category, "handle"),)),
    )
    pulls = [each for each in subject.named(FITTINGS[:2]) if each.parent_name in ("drawer", "door")]
    if pulls and describer.chance(0.7):
        pull = describer.rng.choice(pulls)
        host = (
            describer.everything()
            if pull.parent_name == "drawer" and describer.chance(0.5)
            else host
        )
        part = on_front(describer, subject, host, pull, alone=True)
        thing = speaker.part_of(part.phrase, thing) if host.phrase else f"the {part.phrase}"
    elif describer.chance(0.15):
        host, thing = describer.everything(), "the drawer"
        part = labelled(host, "", FITTINGS[:2], ("drawer",))
    return grounded(speaker.politely(speaker.say(wording.OPEN, thing)), Intent.GRASP, host, part)


def by_function(describer: Describer, subject: Fact | None = None) -> Instruction:
    """ "Where would I sit on the chair?", or "where would I hold the mug?"."""
    functions = [*words.FUNCTIONS, *[(wording.SHOW_HANDLE, _WITH_HANDLES, "handle")] * 4]
    functions = [each for each in functions if subject is None or subject.category in each[1]]
    if not functions:
        raise UnclearError
    phrases, categories, name = describer.rng.choice(functions)
    host = describer.known(subject := subject or describer.subject(categories))
    command = describer.speaker.say(phrases, f"the {host.phrase}")
    if f"the {host.phrase}" not in command:
        host = describer.of_classes("", family(categories[0]))
    return grounded(command, Intent.SHOW, host, labelled(host, "", (name,)))


def by_use(describer: Describer, subject: Fact | None = None) -> Instruction:
    """ "Something to drink from"."""
    grasps, subject = (
        subject is None and describer.chance(0.5),
        subject or describer.subject(_WITH_USES),
    )
    if not (uses := CATEGORIES[subject.category].uses):
        raise UnclearError
    use, say = describer.rng.choice(uses), describer.speaker.say
    host = describer.of_classes("", family(subject.category))
    if grasps:
        return grounded(
            say(wording.GRASP, say(wording.FOR_USE, use)),
            Intent.GRASP_ANY,
            host,
            as_held(host),
            single=False,
        )
    command = (
        say(wording.SHOW, say(wording.FOR_USE, use))
        if describer.speaker.chance(0.6)
        else say(wording.ASK_FOR_USE, use)
    )
    return grounded(command, Intent.SHOW, host, single=False)


def not_a_request(describer: Describer) -> Instruction:
    (host, part), style, speaker = (
        _mention(describer, 0.3),
        describer.rng.random(),
        describer.speaker,
    )
    thing = speaker.the(host.phrase)
    if style < 0.58:
        action = (
            speaker.say(wording.OPEN, thing)
            if style < 0.05
            else _grasp_words(describer, thing, part)
        )
        command = speaker.say(
            wording.FORBID if style < 0.42 else wording.WONDER, action.rstrip("?")
        )
    elif style < 0.83:
        command = speaker.politely(
            speaker.say(wording.OTHER_ACTIONS, _named(describer, thing, part))
        )
    elif style < 0.88:
        other = describer.noun(describer.subject()).phrase
        command = speaker.say(
            wording.GRASP, f"{thing} {speaker.rng.choice(('and', 'or'))} the {other}"
        )
    else:
        command = speaker.say(wording.CHATTER)
    return answered(command, wording.DECLINE)


def unnamed(describer: Describer) -> Instruction:
    """Any thing that these name is the one not to take."""
    speaker = describer.speaker
    thing = speaker.say(wording.VAGUE_THINGS)
    if describer.chance(0.75):
        thing = speaker.say(
            wording.NOT_THAT, speaker.the(describer.known(describer.subject()).phrase)
        )
    command = speaker.politely(speaker.say(wording.GRASP, thing))
    return grounded(command, Intent.GRASP, describer.of_classes("", ()))
