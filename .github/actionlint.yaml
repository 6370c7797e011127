self-hosted-runner:
  labels: [bare-metal]
