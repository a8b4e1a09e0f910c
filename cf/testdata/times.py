"""Decodes the numbers of each case with xarray, and encodes the dates again with cftime."""

import json
import sys
import warnings
from typing import Any

import cftime
import numpy as np
from xarray.coding.times import decode_cf_datetime


def spell(date: Any) -> str:
    if isinstance(date, np.datetime64):
        text = str(np.datetime_as_string(date, unit="ns"))
    else:
        year = f"{date.year:05d}" if date.year < 0 else f"{date.year:04d}"
        text = f"{year}-{date.month:02d}-{date.day:02d}T{date.hour:02d}:{date.minute:02d}:{date.second:02d}.{date.microsecond:06d}"
    return text.rstrip("0").rstrip(".")


def judge(case: dict[str, Any]) -> dict[str, Any]:
    units, calendar = case["Units"], case["Calendar"]
    number = np.array([case["Float"]], "f8") if case["IsFloat"] else np.array([case["Int"]], "i8")
    date = decode_cf_datetime(number, units, calendar)[0]
    back = None if isinstance(date, np.datetime64) else float(cftime.date2num(date, units, calendar))
    return {"Date": spell(date), "Back": back}


warnings.simplefilter("ignore")
with open(sys.argv[1]) as file:
    json.dump([judge(case) for case in json.load(file)], sys.stdout)
