# One line for each job. For Snakemake's usual output, add: --workflow-profile none
logger: gensmooth
