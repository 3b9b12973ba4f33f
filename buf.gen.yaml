# `buf generate` writes Go and Java clients into gen/. It needs protoc and the three plugins on PATH.
version: v2
managed:
  enabled: true
  disable:
    - file_option: java_package
  override:
    # The import path of gen/go in your own module.
    - file_option: go_package_prefix
      value: example.com/yourmodule/gen/go
plugins:
  - local: protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
  - protoc_builtin: java
    out: gen/java
  - local: protoc-gen-grpc-java
    out: gen/java
