"""Published experiments as settings. Only presets and the catalogue know data sets by name."""

from dataclasses import dataclass, replace

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Kind
from domcon_app.data.source import Source
from domcon_app.models.model import ModelSettings
from domcon_app.study.settings import Study
from domcon_app.theory.theory import LearnSettings


@dataclass(frozen=True)
class PaperTable:
    """Appendix C of Sheatsley et al. 2021."""

    features: tuple[str, ...]
    model: ModelSettings
    categories: tuple[str, ...] = ()


_PHISHING_CATEGORIES = (
    "NumSensitiveWords",
    "FrequentDomainNameMismatch",
    "SubmitInfoToEmail",
    "PctExtResourceUrlsRT",
    "ExtMetaScriptLinkRT",
    "PctExtNullSelfRedirectHyperlinksRT",
)
PAPER_TABLES = {
    "nsl-kdd": PaperTable(
        (
            "flag",
            "src_bytes",
            "dst_bytes",
            "land",
            "num_compromised",
            "srv_serror_rate",
            "rerror_rate",
            "diff_srv_rate",
            "srv_diff_host_rate",
            "dst_host_srv_serror_rate",
            "dst_host_rerror_rate",
        ),
        ModelSettings(hidden=(60, 32), epochs=16, learning_rate=1e-3),
    ),
    "phishing": PaperTable(
        (
            "UrlLength",
            "NumNumericChars",
            "PctExtHyperlinks",
            "PctNullSelfRedirectHyperlinks",
            *_PHISHING_CATEGORIES,
        ),
        ModelSettings(hidden=(20,), epochs=15, learning_rate=1e-2),
        _PHISHING_CATEGORIES,
    ),
}
PAPER_STEPS, PAPER_STEP_SIZE = 35, 0.01


def paper_preset(study: Study, source: Source | None) -> tuple[Study, Source | None]:
    """The paper's method on any table, with the paper's features and model on its own two."""
    if source and (known := PAPER_TABLES.get(source.files[0].partition(":")[0])):
        options = source.options
        features = options.features or known.features
        kinds: dict[str, Kind] = {
            name: "categorical" for name in known.categories if name in features
        }
        kinds |= dict(options.kinds)
        options = replace(options, features=features, kinds=tuple(kinds.items()))
        source, study = replace(source, options=options), replace(study, model=known.model)
    study = replace(
        study,
        learning=LearnSettings(method="valiant", k=1, bins=2),
        threat=Threat(
            share=PAPER_STEPS * PAPER_STEP_SIZE,
            full_range=True,
            max_categories=None,
            class_bounds=True,
            paper_counting=True,
        ),
        attack=AttackSettings(steps=PAPER_STEPS, step_size=PAPER_STEP_SIZE, projector="dpll"),
        rows=None,
        sweep=False,
    )
    return study, source


PRESETS = {"paper": paper_preset}


def with_preset(name: str, study: Study, source: Source | None) -> tuple[Study, Source | None]:
    if name not in PRESETS:
        raise DomconError(f'There is no preset "{name}". The presets are: {", ".join(PRESETS)}.')
    return PRESETS[name](study, source)
