name: Bug
description: Something does not behave as the docs say.
labels: [bug]
body:
  - type: textarea
    id: what
    attributes:
      label: What happened, and what did you expect?
    validations:
      required: true
  - type: textarea
    id: steps
    attributes:
      label: How can it be reproduced?
      description: The command or the smallest program, with its config. For a policy function, the input is enough.
    validations:
      required: true
  - type: textarea
    id: evidence
    attributes:
      label: Output
      description: >-
        What `--json` printed. For an error that was misread, the provider's status, headers and body.
        Remove keys and anything private first.
      render: text
  - type: input
    id: versions
    attributes:
      label: Versions
      description: The package and its version, Node, the operating system, and the provider and model.
    validations:
      required: true
