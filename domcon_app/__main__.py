from domcon_app.cli import main

main()
