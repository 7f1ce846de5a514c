package gitrepo

const MaxKeys = maxKeys

var DecodeIndex = decodeIndex
