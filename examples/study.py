"""A study analysed with pandas: a folder of videos for each participant in, one line for each participant out.

Usage: python examples/study.py VIDEOS RESULTS
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd

videos, results = map(Path, sys.argv[1:])

# A frame table, episodes and a report for each video, and a summary of all. A second run analyses only what is new.
outputs = ["--out-dir", results, "--episodes", ".csv", "--report", ".html", "--summary", results / "summary.csv"]
status = subprocess.run([sys.executable, "-m", "mien", "analyze", videos, "--same-person", *outputs], check=False)
if not (results / "summary.csv").exists():  # The run was refused, and has said why.
    sys.exit(status.returncode)

# With --same-person the summary has one row for each video. Unknown is NaN, which sums and means leave out.
files = pd.read_csv(results / "summary.csv")
files["participant"] = [Path(source).relative_to(videos).with_suffix("").parts[0] for source in files.source]
files["broken"] = files.status != "done"
files["smiling_seconds"] = files.smiling_share * files.seconds
participants = files.groupby("participant").agg(
    files=("source", "count"),
    broken=("broken", "sum"),
    seconds=("seconds", "sum"),
    blinks=("blinks", "sum"),
    smiles=("smiles", "sum"),
    nods=("nods", "sum"),
    shakes=("shakes", "sum"),
    smiling=("smiling_seconds", "sum"),
)
participants["smiling"] /= participants.seconds

counts = dict.fromkeys(["blinks", "smiles", "nods", "shakes"], int)
print(participants.astype(counts).round(2).reset_index().to_string(index=False))
sys.exit(status.returncode)
