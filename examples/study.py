"""A study analysed with pandas: a folder of videos for each participant in, one line for each participant out.

Usage: python examples/study.py VIDEOS RESULTS
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

videos, results = map(Path, sys.argv[1:])

# One CSV and one report for each video. A second run analyses only what is new or unfinished.
command = [sys.executable, "-m", "mien", "analyze", videos, "--same-person", "--out-dir", results, "--report", ".html"]
status = subprocess.run(command, check=False).returncode


def read(table: Path) -> pd.DataFrame:
    frames = pd.read_csv(table, usecols=["success", "AU12_r", "AU12_c", "events"], dtype={"events": "string"})
    events = frames["events"].fillna("").str.split("|")
    # The record beside each table says whether it covers its whole video.
    complete = json.loads(Path(f"{table}.json").read_bytes())["complete"]
    return frames.assign(
        participant=table.relative_to(results).with_suffix("").parts[0],
        file=str(table),
        broken=None if complete else str(table),
        nod=["nod" in names for names in events],
        shake=["shake" in names for names in events],
    )


# Unknown is NaN, which the means leave out: a frame without a face is not a frame without a smile.
frames = pd.concat(map(read, results.rglob("*.csv")))
participants = frames.groupby("participant", as_index=False).agg(
    files=("file", "nunique"),
    broken=("broken", "nunique"),
    tracked=("success", "mean"),
    smiling=("AU12_c", "mean"),
    peak_smile=("AU12_r", "max"),
    nods=("nod", "sum"),
    shakes=("shake", "sum"),
)
print(participants.round(2).to_string(index=False))
sys.exit(status)
