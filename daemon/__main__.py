"""`python -m mendloop.daemon` is the `mendloop` command."""

from mendloop.daemon.cli import main

if __name__ == "__main__":
    main()
