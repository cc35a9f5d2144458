add_format(OPENVINO)
