"""The captioning metrics of pycocoevalcap, for one reference each."""

from __future__ import annotations

import re
import shutil

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge


def normalised(text: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def text_scores(answers: list[str], references: list[str]) -> dict[str, float]:
    """Fractions, but CIDEr runs to 10. METEOR needs Java, and is left out without it."""
    truths, said = (
        {row: [normalised(text) or "-"] for row, text in enumerate(texts)}
        for texts in (references, answers)
    )
    scores = {
        "cider": Cider().compute_score(truths, said)[0],
        "bleu4": Bleu(4).compute_score(truths, said, verbose=0)[0][3],
        "rouge_l": Rouge().compute_score(truths, said)[0],
    }
    return scores | (
        {"meteor": Meteor().compute_score(truths, said)[0]} if shutil.which("java") else {}
    )
