# Shift-Y on a pod in k9s opens it in unpend, and q goes back.
# Copy this file to ~/.config/k9s/plugins/unpend.yaml, or merge it into ~/.config/k9s/plugins.yaml.
plugins:
  unpend:
    shortCut: Shift-Y
    description: Why pending?
    scopes: [pods]
    command: env
    background: false
    # The variable, unlike --kubeconfig, may be empty or list several files.
    args: [KUBECONFIG=$KUBECONFIG, unpend, --context, $CONTEXT, --open, $NAMESPACE/pod/$NAME]
