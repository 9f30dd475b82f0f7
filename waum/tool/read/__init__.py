"""Read a user's files: votes, true labels, features, texts and pictures.

Start with votes.py, which takes a file of votes through three steps:

1. `containers`, `text`, `workbooks`, `records` and `tables` open it, and give a table of text.
2. `layouts` hands the table to `long`, `wide`, `keyed` or one of the `platforms`, by the flags and
   the `names` of its columns. Where the cells speak against that reading, one of the `doubts` asks
   the user.
3. `answers` and `labels` turn the text into `Votes`.
"""

from waum.tool.read.containers import SUFFIXES, File
from waum.tool.read.features import read_features, read_texts
from waum.tool.read.known import Known, by_text, read_known
from waum.tool.read.messages import counted, listing, quoted, warn
from waum.tool.read.pictures import Pictures, find_pictures
from waum.tool.read.tables import read_table
from waum.tool.read.votes import read_votes

__all__ = [
    "SUFFIXES",
    "File",
    "Known",
    "Pictures",
    "by_text",
    "counted",
    "find_pictures",
    "listing",
    "quoted",
    "read_features",
    "read_known",
    "read_table",
    "read_texts",
    "read_votes",
    "warn",
]
