"""Learn the rules a table obeys, and measure a classifier against valid attacks.

The names below load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

from domcon_app.common.errors import DomconError
from domcon_app.common.version import __version__

_API = {
    "api.tables": ("inspect", "read"),
    "api.monitoring": ("monitor",),
    "api.theories": (
        "check",
        "diff",
        "export",
        "learn",
        "project",
        "rules",
        "save_theory",
        "with_rules",
    ),
    "api.audits": ("AuditResult", "audit", "compare", "load_threat"),
    "adversary.threat": ("Limit", "Threat"),
    "formats.theory_file": ("load_theory",),
    "theory.theory": ("Theory",),
}
_HOMES = {name: module for module, names in _API.items() for name in names}

__all__ = ["DomconError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
