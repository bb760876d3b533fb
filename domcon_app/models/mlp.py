"""The earlier name of `training.mlp`."""

import sys

import domcon_app.models.training.mlp as moved

sys.modules[__name__] = moved
