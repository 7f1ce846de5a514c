apiVersion: v2
name: understudy
description: A review bot that runs each check of a pull request in a throwaway pod
type: application
version: 0.1.0
kubeVersion: ">= 1.25.0-0"
