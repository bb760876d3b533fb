"""The earlier name of `user_objects`."""

import sys

import domcon_app.models.user_objects as moved

sys.modules[__name__] = moved
