name: Feature request
description: Something that you cannot do today.
labels: [enhancement]
body:
  - type: textarea
    id: need
    attributes:
      label: What are you trying to do, and what is in the way?
    validations:
      required: true
  - type: textarea
    id: proposal
    attributes:
      label: How would you like to use it?
      description: A sketch of the call, flag or config.
  - type: textarea
    id: workaround
    attributes:
      label: What do you do instead today?
