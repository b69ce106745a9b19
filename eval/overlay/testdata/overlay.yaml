version: 1
tools:
  lookup:
    description: Returns one order.
