"""Whether a label or a covariate is classes or numbers. Steps share the rule, so it lies below."""

from bigex.steps.kinds import is_measurement as is_measurement
