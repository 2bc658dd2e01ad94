# Log to the W&B service as the run trains. Needs `wandb login` or WANDB_API_KEY.
defaults: [offline, _self_]
mode: online
