version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
  except:
    # StateGet, StateSet and the rest are both unary requests and members of StateAction.
    - RPC_REQUEST_STANDARD_NAME
breaking:
  use:
    - FILE
