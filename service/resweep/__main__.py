from resweep.cli import main

main()
