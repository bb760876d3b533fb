import sys

from domcon_app.cli import main

if sys.argv[1:] == ["--check-model-file"]:
    # The one-folder build has no Python to try a model's file in, so it starts itself.
    from domcon_app.models import file_check

    sys.exit(file_check.main())

main()
