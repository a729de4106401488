# The Gitee Go counterpart of .github/workflows/release.yml. It has not been run on Gitee: see docs/releasing.md.
version: "1.0"
name: release
displayName: Release
triggers:
  trigger: auto
  push:
    tags:
      prefix:
        - v
stages:
  - name: release
    displayName: Release
    strategy: naturally
    trigger: auto
    steps:
      - step: build@nodejs
        name: pack
        displayName: Check and pack
        nodeVersion: 20.20.0
        commands:
          - bash .ci/run && node scripts/release.mjs "$(git describe --tags --exact-match)"
        artifacts:
          - name: TARBALLS
            path:
              - ./.build/release
      - step: publish@general_artifacts
        name: upload
        displayName: Upload the tarballs
        dependArtifact: TARBALLS
        artifactName: keelson
        dependsOn: pack
