"""Every figure, colour and way to show them that the notebooks use. None of it loads torch."""

# ruff: noqa: F401, F403
from companion.plots import display
from companion.plots.beyond import *
from companion.plots.charts import *
from companion.plots.colours import *
from companion.plots.display import say
from companion.plots.gains import *
from companion.plots.images import *
from companion.plots.moving import show_moving
from companion.plots.points import *
from companion.plots.style import *
from companion.plots.talk import *
