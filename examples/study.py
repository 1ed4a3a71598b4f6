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


def read(tables: list[Path]) -> pd.DataFrame:
    rows = pd.concat(map(pd.read_csv, tables), ignore_index=True)
    return rows.assign(
        participant=[Path(source).relative_to(videos).with_suffix("").parts[0] for source in rows.source]
    )


# With --same-person the summary has one row for each video. Unknown is NaN, which sums and means leave out.
files = read([results / "summary.csv"])
files["broken"] = files.status != "done"
files["smiling_seconds"] = files.smiling_share * files.seconds
participants = files.groupby("participant").agg(
    files=("source", "count"),
    broken=("broken", "sum"),
    seconds=("seconds", "sum"),
    blinks=("blinks", "sum"),
    nods=("nods", "sum"),
    shakes=("shakes", "sum"),
    smiling=("smiling_seconds", "sum"),
)
participants["smiling"] /= participants.seconds

episodes = read(list(results.rglob("*.episodes.csv")))
smiles = episodes[episodes.label == "lip_pull"].groupby("participant")
participants["smiles"] = smiles.size().reindex(participants.index, fill_value=0)
participants["peak_smile"] = smiles.peak.max()

print(participants.astype({"blinks": int, "nods": int, "shakes": int}).round(2).reset_index().to_string(index=False))
sys.exit(status.returncode)
