"""The earlier name of `training.trees`."""

import sys

import domcon_app.models.training.trees as moved

sys.modules[__name__] = moved
