"""Files on other machines. Each store lists and fetches; the usual readers do the rest.

Libraries quote URLs, signatures and all, in their errors. So a message here is made of our own
words, the system's name for a fault, and the server's code for it.
"""
