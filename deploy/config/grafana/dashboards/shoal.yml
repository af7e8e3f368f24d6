apiVersion: 1
providers:
  - name: shoal
    type: file
    options:
      path: /etc/dashboards
