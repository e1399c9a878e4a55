# On a version tag, pushes the image and a chart that uses it to $REGISTRY/<owner>/<repository>.
#
# Set the repository variable REGISTRY. GitHub's own registry needs nothing more; for another, also set
# the secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
  packages: write
jobs:
  release:
    runs-on: ubuntu-latest
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      USERNAME: ${{ secrets.REGISTRY_USER || github.actor }}
      PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Push the image and the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          image=${REGISTRY:?set the repository variable REGISTRY}/${GITHUB_REPOSITORY,,}
          docker login "$REGISTRY" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          docker build --tag "$image:$version" .
          docker push "$image:$version"
          sed -i "s|^  repository: .*|  repository: $image|" charts/placement-guard/values.yaml
          helm package charts/placement-guard --version "$version" --app-version "$version"
          helm push "placement-guard-$version.tgz" "oci://$image/charts"
