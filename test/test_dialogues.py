"""3DMIT's replies, and what it is taught about generated scenes."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from par3d_model.geometry.relations import RELATIONS, Extents
from par3d_model.network.attributes import AttributeEncoder
from par3d_model.network.neighbours import Neighbours
from par3d_model.network.percept import Percept
from par3d_model.object_replies import named, parse_object_reply, spoken, write_reply
from par3d_model.replies import Intent, Reply
from par3d_training.packing import IGNORED, lay_out
from par3d_training.scenepart.catalogue import VOCABULARY
from par3d_training.scenepart.facts import Fact, SceneGraph
from par3d_training.scenepart.instruction import Instruction, answered
from par3d_training.scenepart.references import Describer
from par3d_training.scenepart.speaker import Speaker
from par3d_training.three_dmit import dialogues, guidance, questions
from par3d_training.three_dmit.lesson import Lesson
from par3d_training.three_dmit.renaming import renamed
from par3d_training.three_dmit.seen import Seen

BOXES = {  # a centre and a size: two things on a table, and a sofa far off
    "table": ((1.5, 0, -0.8), (1.2, 1.2, 0.7)),
    "mug": ((1.5, 0.4, -0.4), (0.1, 0.1, 0.1)),
    "knife": ((1.5, -0.4, -0.44), (0.25, 0.03, 0.02)),
    "sofa": ((6, 0, -0.7), (1, 2, 0.9)),
}
COLOURS = ("brown", "blue", "grey", "green")


def describer(seed):
    corners = np.array(np.meshgrid(*[(-0.5, 0.5)] * 3)).reshape(3, -1).T
    sights = np.concatenate([centre + corners * size for centre, size in BOXES.values()])
    facts = tuple(
        Fact(number, name, colour, supports=(1,) * (number in (2, 3)))
        for number, (name, colour) in enumerate(zip(BOXES, COLOURS, strict=True), 1)
    )
    extents = Extents.of(sights, np.arange(1, 5).repeat(8), 5)
    graph, rng = SceneGraph(facts, True, extents, Extents(np.zeros((1, 13)))), Random(seed)
    return Describer(rng, graph, Speaker(rng))


def percept(boxes):
    none = torch.zeros(0, 0)
    return Percept(none, torch.zeros(len(boxes), 1), boxes, boxes[:, :3] * 0, torch.zeros(3), none)


@pytest.mark.parametrize("seed", range(10))
def test_a_written_reply_reads_back(seed):
    rng = np.random.default_rng(seed)
    ids = tuple(rng.choice(100, rng.integers(1, 5), replace=False).tolist())
    boxes = tuple(map(tuple, rng.normal(0, 5, (len(ids), 6)).round(2).tolist()))
    reply = Reply([Intent.GRASP, Intent.GRASP_ANY, Intent.SHOW, Intent.AMBIGUOUS][seed % 4])
    found = parse_object_reply(write_reply(reply, list(map(named, ids, boxes))))
    assert (found.reply, found.ids, found.boxes) == (reply, ids, boxes)


@pytest.mark.parametrize(
    "text", ["grasp", "grasp obj7", "do not grasp obj07", "grasp obj07 later", "grasp[OBJ]", ""]
)
def test_nearly_a_grasp_is_only_text(text):
    assert parse_object_reply(text).reply == Reply(Intent.ANSWER, answer=text)


def test_the_caption_names_the_largest_first():
    assert dialogues.caption(describer(0).graph) == "I see a sofa, a table, a knife and a mug."


def test_a_harder_choice_offers_a_wrong_thing_that_is_in_the_scene():
    wrong = ("on the sofa", *(f"under the {name}" for name in "abcdefghijklmnop"))
    question = questions.Question("where is the mug?", {"on the table": (1,)}, wrong)
    for speaking in map(describer, range(10)):
        choice = questions.as_choice(speaking, questions.harder(speaking, question))
        assert {"on the sofa", "on the table"} < set(choice.options)
        assert len(set(choice.options)) == 6


def test_no_wrong_option_is_true_of_the_scene():
    seen = set()
    for seed in range(300):
        kind, question = dialogues.clear(questions.draw_question, speaking := describer(seed))
        choice = questions.as_choice(speaking, question)
        right = choice.options[choice.right]
        wrong = set(choice.options) - {right}
        assert len(wrong) == 5
        if kind == "what_is_there":
            assert right in BOXES
            assert not wrong & {*BOXES, "desk"}
        elif kind == "where_is" and question.about == (2,):
            assert right == "on the table"
        elif kind == "what_is_near" and question.about == (1,):
            assert right in ("mug", "knife")
            assert not wrong & {"mug", "knife"}
        elif kind == "what_colour":
            assert right == COLOURS[question.about[0] - 1]
        else:
            continue
        seen.add(kind)
    assert len(seen) == 4


def test_it_means_the_last_thing_found_and_no_knife_is_taken_whole():
    follow_ups = 0
    for seed in range(400):
        topic = ()
        for turn in dialogues.draw_dialogue(describer(seed), "conversation"):
            if turn.reply.intent in (Intent.GRASP, Intent.GRASP_ANY) and 3 in turn.targets:
                assert turn.reply.names_part
            if topic and turn.command.lower().rstrip("?").endswith(" is it"):
                assert turn.described == topic
                follow_ups += 1
            if turn.reply.names_object and not turn.reply.names_part and len(turn.targets) == 1:
                topic = turn.targets
    assert follow_ups > 5


def test_only_answers_carry_loss_in_each_turn(perceiver):
    language = perceiver.network.language
    packed = lay_out(language, 3, [(answered("who?", " me"), answered("why?", " no reason"))])
    taught = packed.labels[packed.labels != IGNORED].tolist()
    assert taught == language.reply_ids(" me") + language.reply_ids(" no reason")
    assert packed.labels[:-1][packed.labels[:-1] != IGNORED].equal(
        packed.ids[1:][packed.labels[:-1] != IGNORED]
    )


def test_the_guide_points_words_at_their_objects(perceiver):
    language = perceiver.network.language
    turn = Instruction("table or box", Reply(Intent.ANSWER, answer=spoken("box")), (2,))
    seen = Seen(percept(torch.zeros(3, 6)), (1, -1, 2))
    lesson = Lesson(seen, "choice", [(turn,)], {"box": (2,), "table": ()})
    # The start, a word and three objects; then " table", " or", " box", the end, and " box".
    packed = lay_out(language, 4, lesson.dialogues)
    links = guidance.links(
        lesson, packed, lambda name: language.text_ids(spoken(name)), language.end_id
    )
    assert sorted((role, [*readers], read) for role, readers, read in links) == [
        (guidance.NAME, [5], [0]),
        (guidance.NAME, [7], [4]),
        (guidance.OPTION, [8, 9], [7]),
        (guidance.TARGET, [8, 9], [4]),
    ]


def test_attributes_do_not_depend_on_the_clouds_heading():
    torch.manual_seed(0)
    boxes, encoder = torch.rand(6, 6) + 0.1, AttributeEncoder(8, from_viewpoint=True)
    turned = boxes[:, [1, 0, 2, 4, 3, 5]] * torch.tensor([-1, 1, 1, 1, 1, 1])
    torch.testing.assert_close(encoder(percept(turned)), encoder(percept(boxes)), atol=1e-4, rtol=0)


def test_each_object_is_marked_with_what_it_is_on_under_and_next_to():
    bottle = (1.5, 0.29, -0.33), (0.08, 0.08, 0.24)
    boxes, names = torch.tensor([*BOXES.values(), bottle]).flatten(1), [*BOXES, "bottle"]
    marks = Neighbours(5, 15, 1)
    marks.embeddings.data = torch.eye(15).view(3, 5, 15)
    found = marks(boxes, torch.eye(5)).view(5, 3, 5).round().nonzero().tolist()
    assert {f"{names[a]} {RELATIONS[kind]} {names[b]}" for a, kind, b in found} == {
        *(f"{name} on table" for name in ("mug", "knife", "bottle")),
        *(f"table under {name}" for name in ("mug", "knife", "bottle")),
        "mug next to bottle",
        "bottle next to mug",
    }
    assert marks(boxes[:0], torch.zeros(0, 5)).shape == (0, 15)
    assert marks(torch.zeros(2, 6), torch.eye(5)[:2]).isfinite().all()


@pytest.mark.parametrize("seed", range(5))
def test_a_renamed_scene_s_features_still_agree_with_its_facts(seed):
    graph, (classes, parts, _) = describer(0).graph, VOCABULARY.sizes
    features = torch.zeros(4, 3 + sum(VOCABULARY.sizes))
    for row, fact in zip(features[:, 3:], graph.facts, strict=True):
        row[VOCABULARY.objects.index(fact.category)] = 1
        row[classes + parts + VOCABULARY.colours.index(fact.colour)] = 1
    before = Seen(replace(percept(torch.ones(4, 6)), objects=features), (1, 2, 3, 4))
    seen, other = renamed(Random(seed), before, graph)
    names = [None] * 3 + [*VOCABULARY.objects, *VOCABULARY.parts, *VOCABULARY.colours]
    assert [[names[at] for at in row.nonzero()] for row in seen.percept.objects] == [
        [fact.category, fact.colour] for fact in other.facts
    ]
    assert other.facts != graph.facts
    assert not torch.equal(seen.percept.objects, features)
