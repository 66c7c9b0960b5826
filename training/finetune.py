"""`accelerate launch -m graftbert.training.finetune`. In Python, import the function from `graftbert.training`."""

if __name__ == "__main__":
    import sys

    from graftbert.training.finetuning.command import main

    from .core.command_line import run

    sys.exit(run(main, sys.argv[1:]))
