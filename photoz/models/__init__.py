"""Regressors, each named by one YAML file in conf/model, and what photoz needs to know about them."""
