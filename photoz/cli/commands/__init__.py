"""One module a subcommand, each with `main(config)`. Training, which Hydra launches, is in `photoz.cli.jobs`."""
