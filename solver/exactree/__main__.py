from exactree.cli.main import main

main()
