"""`python -m arrlang` is the `arr` command."""

from arrlang.cli.main import main

if __name__ == "__main__":
    main()
