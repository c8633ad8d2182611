"""The captioning metrics of pycocoevalcap."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

from par3d_model.errors import ConfigError


def check_java() -> None:
    if not shutil.which("java"):
        raise ConfigError(
            "Java is missing, and METEOR and the tokenizer of the text metrics need it. "
            "Install default-jre-headless, or conda-forge's openjdk."
        )


def normalised(text: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def text_scores(answers: list[str], references: list[str]) -> dict[str, float]:
    """For one reference each, split into plain words. METEOR is left out without Java."""
    truths, said = ([normalised(text) or "-" for text in texts] for texts in (references, answers))
    meteor = Meteor() if shutil.which("java") else None
    return _scores(said, [[each] for each in truths], meteor)


class CaptionScorer:
    """COCO's protocol, with Penn Treebank tokens. Reuse it, since METEOR starts slowly."""

    def __init__(self) -> None:
        check_java()
        self.meteor = Meteor()

    def __call__(
        self, answers: Sequence[str], references: Sequence[Sequence[str]]
    ) -> dict[str, float]:
        texts = iter(tokenized([*answers, *(text for each in references for text in each)]))
        said = list(islice(texts, len(answers)))
        return _scores(said, [list(islice(texts, len(each))) for each in references], self.meteor)


def tokenized(texts: Sequence[str]) -> list[str]:
    """As pycocoevalcap's wrapper, which writes into its own folder, and misaligns all later texts
    after one with a carriage return."""
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
    # METEOR reads "|||" as the end of a text.
    lines = ("".join(filter(str.isprintable, " ".join(text.split()))) for text in texts)
    done = subprocess.run(
        [*command, "-preserveLines", "-lowerCase"],
        input="".join(f"{line.replace('|', ' ')}\n" for line in lines),
        capture_output=True,
        encoding="utf-8",
    )
    found = done.stdout.split("\n")[:-1]
    if done.returncode or len(found) != len(texts):
        raise ConfigError(f"Java could not tokenize the answers: {done.stderr.strip()[-300:]}")
    return [
        " ".join(word for word in line.split(" ") if word not in ptbtokenizer.PUNCTUATIONS)
        for line in found
    ]


def _scores(
    answers: list[str], references: list[list[str]], meteor: Meteor | None
) -> dict[str, float]:
    """Fractions, but CIDEr runs to 10."""
    truths, said = dict(enumerate(references)), {row: [text] for row, text in enumerate(answers)}
    bleu = Bleu(4).compute_score(truths, said, verbose=0)[0]
    scores = {
        "cider": Cider().compute_score(truths, said)[0],
        "bleu1": bleu[0],
        "bleu4": bleu[3],
        "rouge_l": Rouge().compute_score(truths, said)[0],
    }
    return scores | ({"meteor": meteor.compute_score(truths, said)[0]} if meteor else {})
