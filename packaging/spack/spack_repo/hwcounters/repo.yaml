repo:
  namespace: hwcounters
  api: v2.0
