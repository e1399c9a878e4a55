---
{
  "apiVersion": "apiextensions.k8s.io/v1",
  "kind": "CustomResourceDefinition",
  "metadata": {
    "name": "placementpolicies.placement-guard.io"
  },
  "spec": {
    "group": "placement-guard.io",
    "names": {
      "categories": [
        "placement-guard"
      ],
      "kind": "PlacementPolicy",
      "plural": "placementpolicies",
      "shortNames": [
        "ppol"
      ],
      "singular": "placementpolicy"
    },
    "scope": "Cluster",
    "versions": [
      {
        "additionalPrinterColumns": [
          {
            "jsonPath": ".spec.action",
            "name": "Action",
            "type": "string"
          },
          {
            "jsonPath": ".spec.match.namespaceSelector",
            "name": "Namespaces",
            "type": "string"
          },
          {
            "jsonPath": ".spec.require.nodes",
            "name": "Nodes",
            "priority": 1,
            "type": "string"
          },
          {
            "jsonPath": ".metadata.creationTimestamp",
            "name": "Age",
            "type": "date"
          }
        ],
        "name": "v1alpha1",
        "schema": {
          "openAPIV3Schema": {
            "description": "PlacementPolicy gives pods placement defaults, and holds workloads to placement requirements.",
            "properties": {
              "spec": {
                "description": "Placement defaults and requirements for the pods that it matches. All matching policies apply.",
                "properties": {
                  "action": {
                    "default": "Deny",
                    "description": "What a broken requirement leads to.",
                    "enum": [
                      "Deny",
                      "Warn",
                      "Audit",
                      null
                    ],
                    "nullable": true,
                    "type": "string"
                  },
                  "defaults": {
                    "description": "What is added to a pod when it is created. Nothing that its author wrote is replaced.",
                    "nullable": true,
                    "properties": {
                      "antiAffinity": {
                        "description": "Preferred anti-affinity between the replicas of a workload, unless the pod has a term with the key.",
                        "items": {
                          "properties": {
                            "topologyKey": {
                              "description": "The node label whose values are the domains to keep apart.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            },
                            "weight": {
                              "description": "How strongly, from 1 to 100. The default is 100.",
                              "format": "int32",
                              "maximum": 100.0,
                              "minimum": 1.0,
                              "nullable": true,
                              "type": "integer"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "maxItems": 16,
                        "nullable": true,
                        "type": "array"
                      },
                      "nodeAffinity": {
                        "description": "Required terms are ANDed into each of the pod's required terms. Preferences are appended.",
                        "nullable": true,
                        "properties": {
                          "preferredDuringSchedulingIgnoredDuringExecution": {
                            "description": "The nodes that the pod would rather run on.",
                            "items": {
                              "properties": {
                                "preference": {
                                  "description": "The nodes that are preferred.",
                                  "properties": {
                                    "matchExpressions": {
                                      "description": "Requirements on the node's labels, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "The label's key.",
                                            "maxLength": 317,
                                            "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "How the label relates to the values.",
                                            "enum": [
                                              "In",
                                              "NotIn",
                                              "Exists",
                                              "DoesNotExist",
                                              "Gt",
                                              "Lt"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "The values for In and NotIn, or the one integer for Gt and Lt.",
                                            "items": {
                                              "maxLength": 63,
                                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                              "type": "string"
                                            },
                                            "nullable": true,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator"
                                        ],
                                        "type": "object",
                                        "x-kubernetes-validations": [
                                          {
                                            "message": "Exists and DoesNotExist take no values; the other operators need them",
                                            "rule": "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)"
                                          },
                                          {
                                            "message": "Gt and Lt take one integer",
                                            "rule": "!(self.operator in ['Gt', 'Lt']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))"
                                          }
                                        ]
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    },
                                    "matchFields": {
                                      "description": "Requirements on the node's name, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "Always metadata.name.",
                                            "enum": [
                                              "metadata.name"
                                            ],
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "Whether the node must or must not have the name.",
                                            "enum": [
                                              "In",
                                              "NotIn"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "One node name.",
                                            "items": {
                                              "pattern": "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$",
                                              "type": "string"
                                            },
                                            "maxItems": 1,
                                            "minItems": 1,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator",
                                          "values"
                                        ],
                                        "type": "object"
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    }
                                  },
                                  "type": "object",
                                  "x-kubernetes-validations": [
                                    {
                                      "message": "an empty term matches no node",
                                      "rule": "(has(self.matchExpressions) && size(self.matchExpressions) > 0) || (has(self.matchFields) && size(self.matchFields) > 0)"
                                    }
                                  ]
                                },
                                "weight": {
                                  "description": "How strongly, from 1 to 100.",
                                  "format": "int32",
                                  "maximum": 100.0,
                                  "minimum": 1.0,
                                  "type": "integer"
                                }
                              },
                              "required": [
                                "preference",
                                "weight"
                              ],
                              "type": "object"
                            },
                            "maxItems": 16,
                            "nullable": true,
                            "type": "array"
                          },
                          "requiredDuringSchedulingIgnoredDuringExecution": {
                            "description": "The nodes that the pod must run on.",
                            "nullable": true,
                            "properties": {
                              "nodeSelectorTerms": {
                                "description": "A node must meet one of these.",
                                "items": {
                                  "properties": {
                                    "matchExpressions": {
                                      "description": "Requirements on the node's labels, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "The label's key.",
                                            "maxLength": 317,
                                            "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "How the label relates to the values.",
                                            "enum": [
                                              "In",
                                              "NotIn",
                                              "Exists",
                                              "DoesNotExist",
                                              "Gt",
                                              "Lt"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "The values for In and NotIn, or the one integer for Gt and Lt.",
                                            "items": {
                                              "maxLength": 63,
                                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                              "type": "string"
                                            },
                                            "nullable": true,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator"
                                        ],
                                        "type": "object",
                                        "x-kubernetes-validations": [
                                          {
                                            "message": "Exists and DoesNotExist take no values; the other operators need them",
                                            "rule": "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)"
                                          },
                                          {
                                            "message": "Gt and Lt take one integer",
                                            "rule": "!(self.operator in ['Gt', 'Lt']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))"
                                          }
                                        ]
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    },
                                    "matchFields": {
                                      "description": "Requirements on the node's name, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "Always metadata.name.",
                                            "enum": [
                                              "metadata.name"
                                            ],
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "Whether the node must or must not have the name.",
                                            "enum": [
                                              "In",
                                              "NotIn"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "One node name.",
                                            "items": {
                                              "pattern": "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$",
                                              "type": "string"
                                            },
                                            "maxItems": 1,
                                            "minItems": 1,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator",
                                          "values"
                                        ],
                                        "type": "object"
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    }
                                  },
                                  "type": "object",
                                  "x-kubernetes-validations": [
                                    {
                                      "message": "an empty term matches no node",
                                      "rule": "(has(self.matchExpressions) && size(self.matchExpressions) > 0) || (has(self.matchFields) && size(self.matchFields) > 0)"
                                    }
                                  ]
                                },
                                "maxItems": 16,
                                "minItems": 1,
                                "type": "array"
                              }
                            },
                            "required": [
                              "nodeSelectorTerms"
                            ],
                            "type": "object"
                          }
                        },
                        "type": "object"
                      },
                      "nodeSelector": {
                        "additionalProperties": {
                          "maxLength": 63,
                          "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                          "type": "string"
                        },
                        "description": "Each entry is added unless the pod's nodeSelector has its key.",
                        "maxProperties": 64,
                        "nullable": true,
                        "type": "object",
                        "x-kubernetes-validations": [
                          {
                            "message": "each key must be a valid label key",
                            "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                          }
                        ]
                      },
                      "tolerations": {
                        "description": "Each is added unless the pod has a toleration with its key.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, every effect.",
                              "enum": [
                                "",
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key. Without it, every key.",
                              "maxLength": 317,
                              "nullable": true,
                              "pattern": "^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "operator": {
                              "description": "Equal, the default, compares the value. Exists accepts any.",
                              "enum": [
                                "",
                                "Equal",
                                "Exists"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "tolerationSeconds": {
                              "description": "How long the pod stays on a node that has a NoExecute taint.",
                              "format": "int64",
                              "nullable": true,
                              "type": "integer"
                            },
                            "value": {
                              "description": "The taint's value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "type": "object",
                          "x-kubernetes-validations": [
                            {
                              "message": "a toleration without a key needs the operator Exists",
                              "rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')"
                            },
                            {
                              "message": "the operator Exists takes no value",
                              "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                            },
                            {
                              "message": "tolerationSeconds needs the effect NoExecute",
                              "rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                            }
                          ]
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "topologySpread": {
                        "description": "Soft spread of the replicas of a workload, unless the pod has a constraint with the key.",
                        "items": {
                          "properties": {
                            "maxSkew": {
                              "description": "The difference between domains that is acceptable. The default is 1.",
                              "format": "int32",
                              "minimum": 1.0,
                              "nullable": true,
                              "type": "integer"
                            },
                            "topologyKey": {
                              "description": "The node label whose values are the domains to spread over.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "maxItems": 16,
                        "nullable": true,
                        "type": "array"
                      }
                    },
                    "type": "object"
                  },
                  "denyControllerPods": {
                    "description": "Also deny what controllers create. Off by default, so that a new policy does not take running workloads down.",
                    "nullable": true,
                    "type": "boolean"
                  },
                  "match": {
                    "description": "Which pods the policy is for. Without it, all of them.",
                    "nullable": true,
                    "properties": {
                      "namespaceSelector": {
                        "description": "Selects namespaces by their labels.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      },
                      "podSelector": {
                        "description": "Selects pods by their labels. Authors choose those labels, so this is no security boundary.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      }
                    },
                    "type": "object"
                  },
                  "require": {
                    "description": "What must hold of a pod once it has its defaults.",
                    "nullable": true,
                    "properties": {
                      "allowedNodeLabelKeys": {
                        "description": "The only label keys that nodeSelector and node affinity may use.",
                        "items": {
                          "maxLength": 317,
                          "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedPriorityClasses": {
                        "description": "The only priority classes that a pod may name. Naming none is allowed.",
                        "items": {
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedRuntimeClasses": {
                        "description": "The only runtime classes that a pod may name. Naming none is allowed.",
                        "items": {
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedTolerations": {
                        "description": "Each of the pod's tolerations must be no wider than one of these. An empty list allows none.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, every effect.",
                              "enum": [
                                "",
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key. Without it, every key.",
                              "maxLength": 317,
                              "nullable": true,
                              "pattern": "^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "operator": {
                              "description": "Equal, the default, compares the value. Exists accepts any.",
                              "enum": [
                                "",
                                "Equal",
                                "Exists"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "tolerationSeconds": {
                              "description": "How long the pod stays on a node that has a NoExecute taint.",
                              "format": "int64",
                              "nullable": true,
                              "type": "integer"
                            },
                            "value": {
                              "description": "The taint's value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "type": "object",
                          "x-kubernetes-validations": [
                            {
                              "message": "a toleration without a key needs the operator Exists",
                              "rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')"
                            },
                            {
                              "message": "the operator Exists takes no value",
                              "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                            },
                            {
                              "message": "tolerationSeconds needs the effect NoExecute",
                              "rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                            }
                          ]
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedTopologyKeys": {
                        "description": "The only topology keys that pod affinity, anti-affinity and spread may use.",
                        "items": {
                          "maxLength": 317,
                          "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "forbiddenFields": {
                        "description": "Placement fields that authors may not use.",
                        "items": {
                          "enum": [
                            "nodeName",
                            "nodeSelector",
                            "nodeAffinity",
                            "podAffinity",
                            "podAntiAffinity",
                            "crossNamespaceAffinity"
                          ],
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "forbiddenTaints": {
                        "description": "The pod may neither tolerate these taints nor name a node to get past them.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, any effect.",
                              "enum": [
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute",
                                null
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            },
                            "value": {
                              "description": "The taint's value. Without it, any value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "key"
                          ],
                          "type": "object"
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "nodes": {
                        "description": "The pod's nodeSelector and every term of its node affinity must keep it to nodes with these labels.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      },
                      "spread": {
                        "description": "Workloads must spread their replicas, by a constraint or an anti-affinity that selects the pod itself.",
                        "items": {
                          "properties": {
                            "fromReplicas": {
                              "description": "The number of replicas from which it applies. The default is 2.",
                              "format": "int32",
                              "minimum": 0.0,
                              "nullable": true,
                              "type": "integer"
                            },
                            "topologyKey": {
                              "description": "The node label whose values are the domains to spread over.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "nullable": true,
                        "type": "array"
                      }
                    },
                    "type": "object"
                  },
                  "rules": {
                    "additionalProperties": {
                      "description": "What happens because of a finding, from the mildest to the strictest.",
                      "enum": [
                        "Ignore",
                        "Audit",
                        "Warn",
                        "Deny"
                      ],
                      "type": "string"
                    },
                    "description": "The action for other rules, by rule id: Deny, Warn, Audit or Ignore. Workloads cannot silence these rules.",
                    "maxProperties": 64,
                    "nullable": true,
                    "type": "object",
                    "x-kubernetes-validations": [
                      {
                        "message": "the keys must be rule ids: invalid-syntax, unknown-field, never-matches, pods-rejected, unschedulable, pending, rollout-deadlock, preference-matches-nothing, selector-matches-nothing, ineffective-exclusion, tolerates-everything, node-name, deprecated-label, suspicious-quantity",
                        "rule": "self.all(id, id in [\"invalid-syntax\",\"unknown-field\",\"never-matches\",\"pods-rejected\",\"unschedulable\",\"pending\",\"rollout-deadlock\",\"preference-matches-nothing\",\"selector-matches-nothing\",\"ineffective-exclusion\",\"tolerates-everything\",\"node-name\",\"deprecated-label\",\"suspicious-quantity\"])"
                      }
                    ]
                  }
                },
                "type": "object"
              }
            },
            "required": [
              "spec"
            ],
            "title": "PlacementPolicy",
            "type": "object"
          }
        },
        "served": true,
        "storage": true
      }
    ]
  }
}
---
{
  "apiVersion": "apiextensions.k8s.io/v1",
  "kind": "CustomResourceDefinition",
  "metadata": {
    "name": "nodetemplates.placement-guard.io"
  },
  "spec": {
    "group": "placement-guard.io",
    "names": {
      "categories": [
        "placement-guard"
      ],
      "kind": "NodeTemplate",
      "plural": "nodetemplates",
      "singular": "nodetemplate"
    },
    "scope": "Cluster",
    "versions": [
      {
        "additionalPrinterColumns": [
          {
            "jsonPath": ".spec.maxNodes",
            "name": "Max nodes",
            "type": "integer"
          },
          {
            "jsonPath": ".metadata.creationTimestamp",
            "name": "Age",
            "type": "date"
          }
        ],
        "name": "v1alpha1",
        "schema": {
          "openAPIV3Schema": {
            "description": "NodeTemplate declares a group of nodes that an autoscaler can add.",
            "properties": {
              "spec": {
                "description": "A group of nodes that an autoscaler can add, although it may have none now. A workload that\nsuch a node could run is never denied.",
                "properties": {
                  "allocatable": {
                    "additionalProperties": {
                      "pattern": "^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$",
                      "x-kubernetes-int-or-string": true
                    },
                    "description": "What a new node offers to pods. Leave out cpu, memory, pods or ephemeral-storage to allow any amount\nof it. Any other resource must be listed, unless the whole field is left out.",
                    "nullable": true,
                    "type": "object"
                  },
                  "labels": {
                    "additionalProperties": {
                      "type": "string"
                    },
                    "description": "The labels of a new node. Standard labels that are left out, such as the zone, may have any value.",
                    "nullable": true,
                    "type": "object"
                  },
                  "maxNodes": {
                    "description": "The most nodes that the group can have. Without it there is no limit.",
                    "format": "int32",
                    "minimum": 0.0,
                    "nullable": true,
                    "type": "integer"
                  },
                  "taints": {
                    "description": "The taints that a new node keeps. Leave out those that are removed once it has started.",
                    "items": {
                      "properties": {
                        "effect": {
                          "description": "What happens to a pod that does not tolerate it.",
                          "enum": [
                            "NoSchedule",
                            "PreferNoSchedule",
                            "NoExecute"
                          ],
                          "type": "string"
                        },
                        "key": {
                          "description": "The taint's key.",
                          "type": "string"
                        },
                        "value": {
                          "description": "The taint's value.",
                          "nullable": true,
                          "type": "string"
                        }
                      },
                      "required": [
                        "effect",
                        "key"
                      ],
                      "type": "object"
                    },
                    "nullable": true,
                    "type": "array"
                  }
                },
                "type": "object"
              }
            },
            "required": [
              "spec"
            ],
            "title": "NodeTemplate",
            "type": "object"
          }
        },
        "served": true,
        "storage": true
      }
    ]
  }
}
