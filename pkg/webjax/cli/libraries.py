PLAYGROUND = ()


def resolve(install):
    return {}, {}
