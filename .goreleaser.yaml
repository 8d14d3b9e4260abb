# Linux archives and packages. docs/dev/releasing.md says what the build needs.
version: 2
project_name: devtop

before:
  hooks:
    - scripts/release-files

builds:
  - goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # NVML's symbols resolve once the driver is loaded, so binding must stay lazy: never -z now.
    # The specs file drops the run path that conda-forge's gcc would add.
    ldflags:
      - -s -w -X main.version={{ .Version }}
      - -extldflags "-Wl,-z,lazy -specs={{ .Env.PWD }}/build/{{ .Arch }}.specs"
    env:
      - CGO_ENABLED=1
      - CC={{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-conda-linux-gnu-gcc
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: scripts/check-binary {{ .Path }}

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs/**/*
      - contrib/*
      - { src: build/THIRD_PARTY_NOTICES, dst: ., strip_parent: true }
      - { src: build/completions/*, dst: completions, strip_parent: true }
      - { src: build/devtop.1.gz, dst: man, strip_parent: true }

nfpms:
  - formats: [deb, rpm]
    description: See what your GPUs are doing, pick one and keep it
    maintainer: The devtop authors
    license: Apache-2.0
    section: utils
    file_name_template: "{{ .ConventionalFileName }}"
    contents:
      - { src: build/devtop.1.gz, dst: /usr/share/man/man1/devtop.1.gz }
      - { src: build/completions/devtop.bash, dst: /usr/share/bash-completion/completions/devtop }
      - { src: build/completions/devtop.fish, dst: /usr/share/fish/vendor_completions.d/devtop.fish }
      - { src: build/completions/devtop.zsh, dst: /usr/share/zsh/vendor-completions/_devtop, packager: deb }
      - { src: build/completions/devtop.zsh, dst: /usr/share/zsh/site-functions/_devtop, packager: rpm }
      - { dst: /var/lib/devtop-shared, type: dir, file_info: { mode: 01777 } }
      - { src: contrib/devtop.tmpfiles, dst: /usr/lib/tmpfiles.d/devtop.conf }
      - { src: LICENSE, dst: /usr/share/doc/devtop/copyright }
      - { src: build/THIRD_PARTY_NOTICES, dst: /usr/share/doc/devtop/THIRD_PARTY_NOTICES }
    overrides:
      deb:
        dependencies: [libc6 (>= 2.17)]
      rpm:
        dependencies: [glibc >= 2.17]

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .ShortCommit }}"

release:
  disable: true
