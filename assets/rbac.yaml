# All that unpend reads. Give it to someone with:
#   kubectl create clusterrolebinding unpend --clusterrole=unpend --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unpend
rules:
  - apiGroups: [""]
    resources:
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  # All that follow are optional. These show whether an autoscaler will add a node, and why not.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - {apiGroups: [eks.amazonaws.com], resources: [nodeclasses], verbs: [list]}
  - {apiGroups: [karpenter.azure.com], resources: [aksnodeclasses], verbs: [list]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims, nodepools], verbs: [list, watch]}
  # These show why a job waits in a queue, or a pod for its gang.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kueue-manager-config, volcano-scheduler-configmap], verbs: [get]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, workloadpriorityclasses, workloads]
    verbs: [list, watch]
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups, workloads], verbs: [list, watch]}
  - {apiGroups: [scheduling.run.ai, scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list, watch]}
  # This shows the earlier templates of StatefulSets and DaemonSets.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
  # These show who owns a waiting pod's workload, so that a fix can be aimed there.
  - {apiGroups: [acid.zalan.do], resources: [postgresqls], verbs: [list]}
  - {apiGroups: [apps.kruise.io], resources: [clonesets, daemonsets, statefulsets], verbs: [list]}
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list]}
  - {apiGroups: [argoproj.io], resources: [applications, applicationsets], verbs: [list]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list]}
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list]}
  - {apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], verbs: [list]}
  - {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list]}
  - {apiGroups: [kafka.strimzi.io], resources: [kafkanodepools, kafkas], verbs: [list]}
  - {apiGroups: [kappctrl.k14s.io], resources: [apps], verbs: [list]}
  - {apiGroups: [keda.sh], resources: [scaledjobs, scaledobjects], verbs: [list]}
  - {apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: [list]}
  - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list]}
  - {apiGroups: [monitoring.coreos.com], resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers], verbs: [list]}
  - {apiGroups: [opentelemetry.io], resources: [opentelemetrycollectors], verbs: [list]}
  - {apiGroups: [operator.victoriametrics.com], resources: [vmagents, vmclusters, vmsingles], verbs: [list]}
  - {apiGroups: [postgres-operator.crunchydata.com], resources: [postgresclusters], verbs: [list]}
  - {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list]}
  - {apiGroups: [rabbitmq.com], resources: [rabbitmqclusters], verbs: [list]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [list]}
  - {apiGroups: [serving.knative.dev], resources: [services], verbs: [list]}
  - {apiGroups: [source.toolkit.fluxcd.io], resources: [buckets, gitrepositories, ocirepositories], verbs: [list]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [scheduledsparkapplications, sparkapplications], verbs: [list]}
