"""Several computers, as several homes, and the reviews files that pass between them."""

import gzip
import json
import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from slidelight.reviews.review import new_id
from slidelight.reviews.schema import question_text
from support.reviews import TUMOR


@contextmanager
def at(home):
    with patch.dict(os.environ, SLIDELIGHT_HOME=str(home)):
        yield


def lines_of(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def write_lines(path, rows, /, **header):
    first = {"format": "slidelight-reviews", "version": 1, "rows": len(rows)} | header
    path.write_bytes(gzip.compress("".join(json.dumps(line) + "\n" for line in (first, *rows)).encode(), 1))
    return path


def review_row(slide, reviewer="Ada", label="tumor", day=0, question=TUMOR, **more):
    """Return a review as a file holds it, made this many days after noon on Monday 5 January 2026."""
    time = datetime(2026, 1, 5, 12, tzinfo=UTC) + timedelta(day)
    return {
        "table": "reviews",
        "slide_fingerprint": str(slide),
        "id": new_id(),
        "decision": "called",
        "label": label,
        "reviewer": reviewer,
        "comment": "",
        "time": time.isoformat(),
        "blinded": 0,
        "model_question": question_text(question),
        "position": round(time.timestamp() * 1e6),
    } | more
