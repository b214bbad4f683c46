from tabvet.cli.main import main

main()
