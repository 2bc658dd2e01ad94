"""The W&B library, with its error reports off, and a quick check that its server will have us."""

import os
from typing import Any

from photoz.errors import PhotozError

TIMEOUT_SECONDS = 5


def import_wandb() -> Any:
    """W&B reads this switch from the environment alone, and reports errors to its makers unless it is off."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    return wandb


def connect() -> str:
    """The account's default entity. Left alone, W&B prompts for a missing key and keeps retrying a dead server."""
    wandb = import_wandb()
    from wandb.sdk.lib import wbauth

    server = wandb.setup().settings.base_url
    try:
        if not wbauth.authenticate_session(host=server, source="photoz", prompt=False):
            raise PhotozError(f"There is no W&B key for {server}. Run `wandb login`, or set WANDB_API_KEY.")
        return wandb.Api(timeout=TIMEOUT_SECONDS).default_entity
    except PhotozError:
        raise
    except Exception as error:
        raise PhotozError(
            f"Cannot sign in to W&B at {server}: {error} Check the network, WANDB_BASE_URL and your key."
        ) from None
