"""Where the cells speak against the reading that the names of the columns gave, we ask.

A doubt is a function that returns its cause in words, or "" if there is none. Its docstring gives
an example. It never chooses another reading, and never suggests one. The user settles it with the
flag that names the columns in question.
"""
