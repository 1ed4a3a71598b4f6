"""Prints the weights for `affect/strokes.py`. Usage: python -m mien.training.gestures DATA WORK

DATA holds train/, eval/, video/ and posed/. WORK keeps what was tracked, so that a second run takes seconds.
"""

import sys
from pathlib import Path

from mien.training.gestures import fitting
from mien.training.gestures.examples import Sources

if len(sys.argv) != 3:
    sys.exit(__doc__)
cases = [case for example in Sources(*map(Path, sys.argv[1:])).examples() for case in fitting.cases_of(example)]
weights = fitting.fit(cases)
for group, (passed, count) in fitting.passes(cases, weights).items():
    print(f"{group}: {passed} of {count} pass")
print(weights)
