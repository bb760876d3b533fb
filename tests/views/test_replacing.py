import pytest

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.report.outputs import OUTPUTS
from domcon_app.views.replacing import require_output


@pytest.mark.parametrize(
    "output", [one for one in OUTPUTS if one.name != "retraining"], ids=lambda one: one.name
)
def test_only_an_earlier_output_is_replaced_unasked(audited, output, tmp_path):
    for suffix in output.kinds:
        path = tmp_path / f"mine{suffix}"
        output.write(audited, path, quiet)
        require_output(audited, output.name, path)
        path.write_text('<html>My own notes on domcon and its "robust_accuracy"</html>')
        with pytest.raises(DomconError, match="is there already"):
            require_output(audited, output.name, path)
